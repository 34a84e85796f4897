package dev.witan.edge.rpc;

import com.google.protobuf.Message;
import dev.witan.edge.http.Response;
import dev.witan.edge.method.Method;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** How requests and answers travel in HTTP bodies: as gRPC or as JSON. */
interface Encoding {
  /** How many bytes of heap it takes to encode one byte of a message. */
  int expansion();

  /** The room to take for a unary body that starts like this, and whose length may be unknown. */
  long expectedBytes(ByteString start, long declaredLength);

  /** Why a unary body that starts like this must be refused, whatever follows. */
  Optional<RpcError> checkStart(ByteString start);

  <Q extends Message> Result<Q> decode(ByteString body, Method<Q> method, HttpCall call);

  /** Cuts a streamed body into pieces that each decode like a unary one. */
  Flow<ByteString, ByteString, NotUsed> framing();

  Response respond(Message message);

  Response respond(RpcError error);

  /** The answer to a unary call, read from the store as the client takes it. */
  Response respond(StoredAnswer answer, long size, AnswerOutput output);

  /** The answer to a unary call that comes whole, as a stream's only element. */
  CompletionStage<Response> respondLater(Source<Result<Answer>, ?> answer, StreamOutput output);

  /** In the stream, a failure is the last element. */
  CompletionStage<Response> stream(Source<Result<Answer>, ?> answers, StreamOutput output);
}
