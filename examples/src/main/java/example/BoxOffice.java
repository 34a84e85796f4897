package example;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.witan.api.Codec;
import dev.witan.api.StateMachine;
import java.util.HashMap;
import java.util.Map;

/** Sells a hall's seats, and never more than it has, whichever node is asked. */
public class BoxOffice
    implements StateMachine<BoxOffice.Sales, BoxOffice.Request, BoxOffice.Answer> {
  public static final int SEATS = 100;

  public record Sales(Map<String, Integer> seatsByGuest) {
    int free() {
      return SEATS - seatsByGuest.values().stream().mapToInt(seats -> seats).sum();
    }
  }

  @JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
  public sealed interface Request {}

  /** Sets how many seats the guest has in all, so it is harmless to repeat. */
  public record Book(String guest, int seats) implements Request {}

  public record Count() implements Request {}

  public record Answer(boolean accepted, int free) {}

  @Override
  public String name() {
    return "box-office";
  }

  @Override
  public Sales initialState() {
    return new Sales(Map.of());
  }

  @Override
  public Step<Sales, Answer> apply(Sales sales, Request request) {
    if (request instanceof Book book) return book(sales, book);
    if (request instanceof Count) return new Step<>(sales, new Answer(true, sales.free()));
    throw new AssertionError("Unhandled request: " + request);
  }

  private static Step<Sales, Answer> book(Sales sales, Book book) {
    if (book.seats() < 0) throw new IllegalArgumentException("Book 0 seats or more");
    int more = book.seats() - sales.seatsByGuest().getOrDefault(book.guest(), 0);
    if (more > sales.free()) return new Step<>(sales, new Answer(false, sales.free()));

    var seats = new HashMap<>(sales.seatsByGuest());
    if (book.seats() == 0) seats.remove(book.guest());
    else seats.put(book.guest(), book.seats());
    return new Step<>(new Sales(seats), new Answer(true, sales.free() - more));
  }

  @Override
  public Codec<Sales> stateCodec() {
    return Json.codec(Sales.class);
  }

  @Override
  public Codec<Request> commandCodec() {
    return Json.codec(Request.class);
  }

  @Override
  public Codec<Answer> replyCodec() {
    return Json.codec(Answer.class);
  }
}
