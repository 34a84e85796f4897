package example;

import java.util.Optional;

/** The next release: nobody books more than four seats. Earlier bookings stand. */
final class BoxOfficeV2 extends BoxOffice {
  @Override
  public int version() {
    return 2;
  }

  @Override
  public Optional<Migration<?, Sales>> migration() {
    return Optional.of(new Migration<>(new BoxOffice(), sales -> sales));
  }

  @Override
  public Step<Sales, Answer> apply(Sales sales, Request request) {
    if (request instanceof Book book && book.seats() > 4)
      return new Step<>(sales, new Answer(false, sales.free()));
    return super.apply(sales, request);
  }
}
