"""The start of each script in PythonGrpcIT. Its arguments are a file of descriptors and a port."""

import queue
import sys
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, message_factory

DESCRIPTORS = descriptor_pb2.FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes())
MESSAGES = message_factory.GetMessages(DESCRIPTORS.file)
TARGET = "ipv4:127.0.0.1:" + sys.argv[2]


class Client:
    def __init__(self, channel):
        self.channel = channel

    def put(self, key, value, metadata=()):
        request, call = stub(self.channel.unary_unary, "KV", "Put")
        call(request(key=key, value=value), metadata=metadata)

    def get(self, key):
        request, call = stub(self.channel.unary_unary, "KV", "Range")
        return call(request(key=key)).kvs[0].value

    def watch(self, key):
        """Returns the key's later values, once the watch exists."""
        request, call = stub(self.channel.stream_stream, "Watch", "Watch")
        # Unlike a list, a queue keeps the stream of requests open.
        requests = queue.Queue()
        requests.put(request(create_request={"key": key}))
        responses = call(iter(requests.get, None))
        assert next(responses).created
        return (event.kv.value for response in responses for event in response.events)


def stub(kind, service, method):
    request = MESSAGES[f"etcdserverpb.{method}Request"]
    response = MESSAGES[f"etcdserverpb.{method}Response"]
    path = f"/etcdserverpb.{service}/{method}"
    return request, kind(path, request.SerializeToString, response.FromString)


def plain():
    return Client(grpc.insecure_channel(TARGET))


def secure(name, *files):
    """Sends the name in the handshake and as the authority, and checks the certificate for it."""
    credentials = grpc.ssl_channel_credentials(*(Path(file).read_bytes() for file in files))
    options = [("grpc.ssl_target_name_override", name)]
    return Client(grpc.secure_channel(TARGET, credentials, options))


def status(call, *arguments):
    try:
        call(*arguments)
        return "OK"
    except grpc.RpcError as error:
        return error.code().name
