package dev.witan.api;

import java.util.List;

/** Runs one list of steps or the other, atomically, by whether all conditions held before any. */
public record Transaction(List<Condition> conditions, List<Op> ifTrue, List<Op> ifFalse)
    implements Op {
  public Transaction {
    conditions = List.copyOf(conditions);
    ifTrue = List.copyOf(ifTrue);
    ifFalse = List.copyOf(ifFalse);
  }

  public static Transaction when(Condition... conditions) {
    return new Transaction(List.of(conditions), List.of(), List.of());
  }

  /** Steps that always run. */
  public static Transaction of(Op... steps) {
    return when().then(steps);
  }

  public Transaction then(Op... steps) {
    return new Transaction(conditions, List.of(steps), ifFalse);
  }

  public Transaction otherwise(Op... steps) {
    return new Transaction(conditions, ifTrue, List.of(steps));
  }
}
