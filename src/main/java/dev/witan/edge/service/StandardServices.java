package dev.witan.edge.service;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.Descriptors.GenericDescriptor;
import com.google.protobuf.Descriptors.ServiceDescriptor;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.Method;
import dev.witan.wire.RpcError;
import dev.witan.wire.Stages;
import dev.witan.wire.grpc.HealthCheckRequest;
import dev.witan.wire.grpc.HealthCheckResponse;
import dev.witan.wire.grpc.HealthCheckResponse.ServingStatus;
import dev.witan.wire.grpc.ServerReflectionRequest;
import dev.witan.wire.grpc.ServerReflectionResponse;
import io.grpc.Status.Code;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.pekko.stream.javadsl.Source;

/** gRPC's own services: health checking and reflection. */
public final class StandardServices {
  private static final RpcError UNKNOWN_SERVICE = new RpcError(Code.NOT_FOUND, "unknown service");

  private final Set<String> services = new TreeSet<>();
  private final Map<String, FileDescriptor> filesByName = new HashMap<>();
  private final Map<String, FileDescriptor> filesBySymbol = new HashMap<>();

  /** The given methods, and those that describe them. */
  public static List<Method<?>> around(List<Method<?>> others) {
    var standard = new StandardServices();
    List<Method<?>> all = Stream.concat(others.stream(), standard.methods()).toList();
    all.forEach(method -> standard.index(method.prototype().getDescriptorForType().getFile()));
    return all;
  }

  private Stream<Method<?>> methods() {
    return Stream.<Method<?>>of(
            Method.unary(
                HealthCheckRequest.getDefaultInstance(),
                (request, call) ->
                    knows(request) ? Stages.ok(health(request)) : Stages.failed(UNKNOWN_SERVICE)),
            // The stream ends when the member stops, which is the only change there can be.
            Method.serverStream(
                HealthCheckRequest.getDefaultInstance(),
                (request, call) -> Source.single(health(request)).concat(Source.never())),
            reflection("v1"),
            reflection("v1alpha"))
        .map(method -> method.allowing(AccessRule.OPEN).alsoOnLearners());
  }

  private Method<?> reflection(String version) {
    return Method.bidiStream(
        "grpc.reflection." + version + ".ServerReflection/ServerReflectionInfo",
        ServerReflectionRequest.getDefaultInstance(),
        (requests, call) -> requests.map(this::reflect));
  }

  private boolean knows(HealthCheckRequest request) {
    return request.getService().isEmpty() || services.contains(request.getService());
  }

  private HealthCheckResponse health(HealthCheckRequest request) {
    return HealthCheckResponse.newBuilder()
        .setStatus(knows(request) ? ServingStatus.SERVING : ServingStatus.SERVICE_UNKNOWN)
        .build();
  }

  private ServerReflectionResponse reflect(ServerReflectionRequest request) {
    var response =
        ServerReflectionResponse.newBuilder()
            .setValidHost(request.getHost())
            .setOriginalRequest(request);
    FileDescriptor file =
        request.hasFileByFilename()
            ? filesByName.get(request.getFileByFilename())
            : filesBySymbol.get(request.getFileContainingSymbol());
    if (request.hasListServices()) {
      services.forEach(
          name -> response.getListServicesResponseBuilder().addServiceBuilder().setName(name));
    } else if (file == null) {
      response
          .getErrorResponseBuilder()
          .setErrorCode(Code.NOT_FOUND.value())
          .setErrorMessage("no such file or symbol");
    } else {
      withImports(file)
          .distinct()
          .forEach(
              each ->
                  response
                      .getFileDescriptorResponseBuilder()
                      .addFileDescriptorProto(each.toProto().toByteString()));
    }
    return response.build();
  }

  private static Stream<FileDescriptor> withImports(FileDescriptor file) {
    return Stream.concat(
        Stream.of(file), file.getDependencies().stream().flatMap(StandardServices::withImports));
  }

  private void index(FileDescriptor file) {
    if (filesByName.put(file.getName(), file) != null) return;
    file.getDependencies().forEach(this::index);
    file.getServices().forEach(service -> services.add(service.getFullName()));
    Stream.of(file.getServices(), file.getMessageTypes(), file.getEnumTypes())
        .flatMap(List::stream)
        .flatMap(StandardServices::withMembers)
        .forEach(symbol -> filesBySymbol.put(symbol.getFullName(), file));
  }

  private static Stream<GenericDescriptor> withMembers(GenericDescriptor symbol) {
    Stream<? extends GenericDescriptor> members = Stream.empty();
    if (symbol instanceof ServiceDescriptor service) members = service.getMethods().stream();
    if (symbol instanceof EnumDescriptor type) members = type.getValues().stream();
    if (symbol instanceof Descriptor type) {
      members =
          Stream.of(type.getFields(), type.getOneofs(), type.getNestedTypes(), type.getEnumTypes())
              .flatMap(List::stream);
    }
    return Stream.concat(Stream.of(symbol), members.flatMap(StandardServices::withMembers));
  }
}
