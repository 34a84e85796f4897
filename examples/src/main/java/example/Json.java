package example;

import dev.witan.api.Codec;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Codecs for records. */
public final class Json {
  // Members compare their states by hash, so equal maps must give equal bytes.
  private static final JsonMapper MAPPER =
      JsonMapper.builder().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS).build();

  private Json() {}

  public static <T> Codec<T> codec(Class<T> type) {
    return Codec.of(MAPPER::writeValueAsBytes, bytes -> MAPPER.readValue(bytes, type));
  }
}
