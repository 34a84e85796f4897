package dev.witan.client;

import dev.witan.api.MachineRef;
import dev.witan.api.Machines;
import dev.witan.api.StateMachine;
import java.util.concurrent.CompletionStage;

record MachineCalls<C, R>(Client client, StateMachine<?, C, R> machine)
    implements MachineRef<C, R> {
  @Override
  public CompletionStage<Machines.Reply<R>> submit(C command) {
    return client.run(machine, command, true);
  }

  @Override
  public CompletionStage<Machines.Reply<R>> query(C command) {
    return client.run(machine, command, false);
  }
}
