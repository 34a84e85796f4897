package example.bank;

import dev.witan.api.Command;
import dev.witan.api.entity.EntityContext;

/** Welcomes each account of the first version with a bonus. */
public class AccountV2 extends Account {
  @Override
  public int version() {
    return 2;
  }

  @Override
  public void migrate(EntityContext<Command> account, int fromVersion) {
    account.set(AVAILABLE, account.get(AVAILABLE) + 10);
    account.publish(LEDGER, 10L);
  }
}
