package observe

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http/httputil"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxReply is the size in bytes of the largest reply that is read.
const maxReply = 64 << 20

// decode undoes a reply's framing and compression. Of one that broke off, it keeps what came.
func (c *Call) decode() {
	if c.chunked {
		c.Reply, _ = io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(c.Reply)))
	}
	var plain io.Reader
	var err error
	switch raw := bytes.NewReader(c.Reply); strings.ToLower(strings.TrimSpace(c.Header.Get("Content-Encoding"))) {
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(raw)
	case "deflate":
		if plain, err = zlib.NewReader(raw); err != nil { // some servers leave out the header
			plain, err = flate.NewReader(bytes.NewReader(c.Reply)), nil
		}
	case "br":
		plain = brotli.NewReader(raw)
	case "zstd":
		plain, err = zstd.NewReader(raw, zstd.WithDecoderConcurrency(1))
	default:
		return
	}
	if err == nil {
		c.Reply, _ = io.ReadAll(io.LimitReader(plain, maxReply))
	}
}
