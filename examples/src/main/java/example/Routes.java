package example;

import static org.apache.pekko.http.javadsl.server.PathMatchers.integerSegment;
import static org.apache.pekko.http.javadsl.server.PathMatchers.segment;

import dev.witan.Witan;
import dev.witan.api.Failed;
import dev.witan.api.Kv;
import dev.witan.api.MachineRef;
import dev.witan.api.Machines;
import example.BoxOffice.Answer;
import example.BoxOffice.Book;
import example.BoxOffice.Request;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.http.javadsl.model.StatusCodes;
import org.apache.pekko.http.javadsl.server.AllDirectives;
import org.apache.pekko.http.javadsl.server.Route;

/** {@code PUT /bookings/<guest>/<seats>} and {@code GET /report}. */
final class Routes extends AllDirectives {
  private final Witan witan;
  private final MachineRef<Request, Answer> office;

  Routes(Witan witan, MachineRef<Request, Answer> office) {
    this.witan = witan;
    this.office = office;
  }

  Route all() {
    return concat(
        path(
            segment("bookings").slash(segment()).slash(integerSegment()),
            (guest, seats) -> put(() -> book(guest, seats))),
        path("report", () -> get(this::report)));
  }

  private Route book(String guest, int seats) {
    CompletionStage<Machines.Reply<Answer>> reply = office.submit(new Book(guest, seats));
    return onSuccess(reply, done -> done.fold(this::booked, this::unavailable));
  }

  private Route booked(Answer answer) {
    return answer.accepted()
        ? complete("Booked. %d seats are free.\n".formatted(answer.free()))
        : complete(StatusCodes.CONFLICT, "Refused. %d seats are free.\n".formatted(answer.free()));
  }

  private Route report() {
    CompletionStage<Kv.GetReply> reply = witan.ask(replyTo -> new Kv.Get(Reporter.KEY, replyTo));
    return onSuccess(reply, this::reported);
  }

  private Route reported(Kv.GetReply reply) {
    if (reply instanceof Kv.Found found) return complete(found.text() + "\n");
    if (reply instanceof Failed failed) return unavailable(failed);
    return complete(StatusCodes.NOT_FOUND, "There is no report yet.\n");
  }

  private Route unavailable(Failed failed) {
    String outcome = failed.mayHaveHappened() ? "It may have been booked" : "Nothing changed";
    return complete(
        StatusCodes.SERVICE_UNAVAILABLE,
        "%s: %s. Try again.\n".formatted(outcome, failed.message()));
  }
}
