"""A stand-in on loopback for the part of Cloud Storage's JSON API that its client uses for whole files."""

import email
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse


class Bucket(ThreadingHTTPServer):
    name = "evals"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        # With this variable the client is anonymous, and looks for no credentials.
        self.env = {"STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{self.server_port}", "GOOGLE_CLOUD_PROJECT": "test"}
        self.blobs = {}
        self.before_upload = lambda: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def put(self, name, content):
        self.blobs[name] = (content, self.generation(name) + 1)

    def generation(self, name):
        return self.blobs.get(name, (b"", 0))[1]

    def describe(self, name):
        content, generation = self.blobs[name]
        return {"bucket": self.name, "name": name, "size": str(len(content)), "generation": str(generation)}

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, bucket = urlparse(self.path), self.server
        bucket_name, listing, name = re.search(r"/b/([^/]+)(/o)?/?(.*)", url.path).groups()
        name, query = unquote(name), parse_qs(url.query)
        if bucket_name != bucket.name or (name and name not in bucket.blobs):
            self._send(404, {"error": {"code": 404, "message": "Not found."}})
        elif name:
            self._send(200, bucket.blobs[name][0] if query.get("alt") == ["media"] else bucket.describe(name))
        elif listing:
            self._send(200, {"items": [bucket.describe(n) for n in bucket.blobs if n.startswith(query["prefix"][0])]})
        else:
            self._send(200, {"name": bucket.name})

    def do_POST(self):
        bucket, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        message = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body)
        about, content = (part.get_payload(decode=True) for part in message.get_payload())
        name = json.loads(about)["name"]
        bucket.before_upload()
        if parse_qs(urlparse(self.path).query).get("ifGenerationMatch") not in (None, [str(bucket.generation(name))]):
            self._send(412, {"error": {"code": 412, "message": "Precondition failed."}})
        else:
            bucket.put(name, content)
            self._send(200, bucket.describe(name) | {"crc32c": json.loads(about).get("crc32c")})

    def _send(self, status, body):
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(payload))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *args):
        pass
