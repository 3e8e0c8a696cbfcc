package proxy

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxBody is the size in bytes of the largest request or reply. The services' own limits are lower.
const maxBody = 64 << 20

var errTooLarge = errors.New("the reply is over the limit of 64 MiB")

func (t *Tap) serve(w http.ResponseWriter, r *http.Request) {
	maker, path, ok := t.route(r.URL.Path)
	if !ok {
		refuse(w, http.StatusNotFound, "this is not the address of a trial")
		return
	}
	if r.Header.Get("Upgrade") != "" {
		refuse(w, http.StatusUpgradeRequired, "a WebSocket cannot be recorded; call the model over HTTP")
		return
	}
	x := &exchange{upstream: &t.proxy.upstreams[maker], began: time.Now(), protocol: protocolAt(r.Method, path)}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxBody)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, "the request is cut short, or over the limit of 64 MiB")
		return
	}
	x.request = body.Bytes()
	if x.protocol != nil {
		done, ok := t.enqueue(x)
		if !ok {
			refuse(w, http.StatusBadRequest, "the trial has ended")
			return
		}
		defer func() { // it also runs when a broken stream aborts the handler
			x.abandoned = !x.drained && (x.err == nil || errors.Is(x.err, context.Canceled))
			done()
		}()
	}
	if x.upstream.unusable != nil {
		refuse(w, http.StatusUnauthorized, x.upstream.unusable.Error())
		return
	}
	t.proxy.forwarder(x, maker, path).ServeHTTP(w, r)
}

// route returns whose client is calling, and the path that it asks for at the service.
func (t *Tap) route(path string) (Maker, string, bool) {
	secret, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if subtle.ConstantTimeCompare([]byte(secret), []byte(t.secret)) == 0 || slices.Contains(strings.Split(rest, "/"), "..") {
		return 0, "", false
	}
	for maker, m := range makers {
		if rest, ok := strings.CutPrefix(rest, m.route+m.version+"/"); ok {
			path, ok := t.proxy.upstreams[maker].locate(Maker(maker), "/"+rest)
			return Maker(maker), path, ok
		}
	}
	return 0, "", false
}

// forwarder follows no redirect, so the key goes to the upstream alone.
func (p *Proxy) forwarder(x *exchange, maker Maker, path string) http.Handler {
	return &httputil.ReverseProxy{
		Transport: p.transport, ErrorLog: p.quiet, BufferPool: buffers{},
		Rewrite: func(r *httputil.ProxyRequest) {
			x.upstream.Direct(r.Out, *makers[maker].Maker, path)
			r.Out.Header.Del("Accept-Encoding") // the transport then asks for gzip and undoes it, so that replies can be read
			r.Out.ContentLength, r.Out.TransferEncoding = int64(len(x.request)), nil
			r.Out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.request)), nil }
			if r.Out.Body = nil; len(x.request) > 0 {
				r.Out.Body, _ = r.Out.GetBody()
			}
		},
		ModifyResponse: func(resp *http.Response) error {
			x.status = resp.StatusCode
			resp.Body = tee{resp.Body, x}
			if resp.StatusCode < http.StatusMultipleChoices {
				return nil
			}
			return x.upstream.withoutKey(resp)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			x.err = err
			refuse(w, http.StatusBadGateway, x.upstream.Redact(err.Error()))
		},
	}
}

// withoutKey keeps from the agent the credentials that a complaint quotes, and
// the address of a redirect, which may hold some and would lead round the proxy.
func (u upstream) withoutKey(resp *http.Response) error {
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close() // all that matters has been read
	text := u.Redact(string(body))
	resp.Body, resp.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
	resp.Header.Del("Location")
	resp.Header.Set("Content-Length", strconv.Itoa(len(text)))
	return err
}

// refuse answers in a shape that every maker's client shows.
func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"code": status, "message": "promptopt's proxy: " + why}})
}

// A tee copies a reply into its exchange as it passes.
type tee struct {
	io.ReadCloser
	x *exchange
}

func (t tee) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	if t.x.status < http.StatusMultipleChoices {
		t.x.upstream.Mask(p[:n]) // an error can come inside a 200
	}
	if t.x.reply = append(t.x.reply, p[:n]...); !isKeepAlive(p[:n]) {
		t.x.heard = time.Now()
	}
	if len(t.x.reply) > maxBody {
		err = errTooLarge
	}
	if t.x.drained = errors.Is(err, io.EOF); err != nil && !t.x.drained {
		t.x.err = err
	}
	return n, err
}

const bufferSize = 32 << 10

var bufferPool = sync.Pool{New: func() any { return new([bufferSize]byte) }}

type buffers struct{}

func (buffers) Get() []byte  { return bufferPool.Get().(*[bufferSize]byte)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*[bufferSize]byte)(b)) }
