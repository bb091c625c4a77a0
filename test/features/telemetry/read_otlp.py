"""Reads a request by the protocol's own schema, which refuses unknown fields, and prints what protobuf holds."""

import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

encoded = sys.stdin.buffer.read()
if "--protobuf" not in sys.argv:
    encoded = json_format.Parse(encoded.decode(), ExportLogsServiceRequest()).SerializeToString()
print(json_format.MessageToJson(ExportLogsServiceRequest.FromString(encoded)))
