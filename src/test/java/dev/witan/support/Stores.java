package dev.witan.support;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.store.Store;
import dev.witan.store.StoreLoader;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreRecords;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;

/** Stores over an engine in memory, and their answers as plain messages. */
public final class Stores {
  private static final int CACHE_BYTES = 1 << 20;

  private Stores() {}

  public static Store inMemory() {
    return new Store(new MemoryEngine(), CACHE_BYTES);
  }

  /** The whole store with its history. It reads and verifies every value. */
  public static ByteString saved(StoreView store) {
    try (ByteString.Output out = ByteString.newOutput();
        OpenView view = store.open(OpenView.Use.READER).orElseThrow()) {
      view.writeTo(out);
      return out.toByteString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A snapshot: its index, and its checkpoint of the engine. */
  public record Image(ByteString index, MemoryEngine.Checkpoint checkpoint) {
    /** As a start opens it. It has no cache, so every read reaches the engine. */
    public Store load() {
      return load(0);
    }

    public Store load(long cacheBytes) {
      try {
        var loader = new StoreLoader(new MemoryEngine(checkpoint), cacheBytes, Long.MAX_VALUE);
        StoreRecords.read(index.newInput(), loader);
        return loader.finish().orElseThrow();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Empty if rows have been flushed since the view. */
  public static Optional<Image> image(OpenView view) {
    var engine = (MemoryEngine) view.view().orElseThrow().engine();
    var cut = new AtomicReference<MemoryEngine.Checkpoint>();
    return view.checkpoint(() -> cut.set(engine.checkpoint()))
        .map(
            index -> {
              try (ByteString.Output out = ByteString.newOutput()) {
                index.writeTo(out);
                return new Image(out.toByteString(), cut.get());
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            });
  }

  public static Image image(StoreView store) {
    try (OpenView view = store.open(OpenView.Use.SNAPSHOT).orElseThrow()) {
      return image(view).orElseThrow();
    }
  }

  public static Store read(InputStream saved) throws IOException {
    return read(sink -> StoreRecords.read(saved, sink));
  }

  public static Store read(StoreRecords.Origin records) throws IOException {
    var engine = new MemoryEngine();
    var loader = new StoreLoader(engine, CACHE_BYTES, Long.MAX_VALUE);
    records.copyTo(StoreRecords.splitting(engine, loader));
    return loader.finish().orElseThrow();
  }

  public static Store copyOf(StoreView view) {
    try {
      return read(saved(view).newInput());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static Map<Long, ByteString> checkpoint(StoreView view) {
    return ((MemoryEngine) view.engine()).checkpoint().values();
  }

  public static RangeResponse range(StoreView view, RangeRequest request) {
    return (RangeResponse) whole(view.range(request)).orThrow();
  }

  public static Result<Message> whole(Result<Answer> answer) {
    try {
      return answer.map(Answer::toMessage);
    } catch (RpcException refused) {
      return Result.failed(refused.error());
    }
  }
}
