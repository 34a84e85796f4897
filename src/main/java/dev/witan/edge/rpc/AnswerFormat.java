package dev.witan.edge.rpc;

import com.google.protobuf.Message;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.io.IOException;
import java.util.Map;
import org.apache.pekko.util.ByteString;

/** How the answers of one call become the bytes of its response. */
interface AnswerFormat {
  /** Encodes one answer bit by bit. */
  interface Writer extends StoredAnswer.Visitor {
    /** The bytes since the last call. */
    ByteString take(boolean last) throws IOException;
  }

  ByteString whole(Result<Message> answer);

  Writer writer();

  /** What ends the response, given the answers so far. */
  Map<String, String> trailers();

  /**
   * Says why an answer breaks off half sent. False if that cannot be said, so the response must
   * fail.
   */
  boolean breakOff(RpcError reason);
}
