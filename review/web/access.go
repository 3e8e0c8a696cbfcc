package web

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// TokenEnv is the environment variable that users put the token in.
const TokenEnv = "PROMPTOPT_TOKEN"

const (
	shortestToken = 16
	tokenAdvice   = "set " + TokenEnv + " to a long random text, such as the output of `openssl rand -hex 16`"
)

// A Server is an open port with the rules on who may read from it. Without a
// token it is on loopback, and answers only to loopback's names, so that no web
// page can reach it under a name of its own. With one, every request must hold
// the token: as a bearer token, or as the password of Basic authentication.
type Server struct {
	listener net.Listener
	token    string
}

// Listen opens a port at an address such as "127.0.0.1:7447". An address that
// other machines could reach is refused unless there is a token.
func Listen(address, token string) (*Server, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not a host and a port, such as 127.0.0.1:7447", address)
	}
	switch token = strings.TrimSpace(token); {
	case token == "" && !loopback(host):
		return nil, fmt.Errorf("other machines could read your prompts and transcripts at %s; use 127.0.0.1, or %s", address, tokenAdvice)
	case token != "" && len(token) < shortestToken:
		return nil, fmt.Errorf("a token of under %d characters could be guessed; %s", shortestToken, tokenAdvice)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address, or port 0 for any free one", err)
	}
	return &Server{l, token}, nil
}

// URL is where a browser on this machine finds the server. It has no final slash.
func (s *Server) URL() string {
	address := s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", address.Port)
	}
	return "http://" + address.String()
}

// Close gives up a port that is not going to be served.
func (s *Server) Close() error { return s.listener.Close() }

// Serve passes the requests that it admits to h, and returns nil when ctx ends.
func (s *Server) Serve(ctx context.Context, h http.Handler) error {
	server := &http.Server{Handler: s.guard(h), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) guard(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.token == "" && !loopback(hostOf(r)):
			http.Error(w, "Without a token, promptopt answers only to localhost. To use another name, "+tokenAdvice+".", http.StatusForbidden)
		case s.token != "" && subtle.ConstantTimeCompare([]byte(tokenOf(r)), []byte(s.token)) != 1:
			// Unlike a cookie, what a browser is told here goes to this port alone.
			w.Header().Set("WWW-Authenticate", `Basic realm="promptopt", charset="UTF-8"`)
			http.Error(w, "Sign in with any name, and the value of "+TokenEnv+" as the password.", http.StatusUnauthorized)
		default:
			h.ServeHTTP(w, r)
		}
	})
}

func hostOf(r *http.Request) string {
	if host, _, err := net.SplitHostPort(r.Host); err == nil {
		return host
	}
	return strings.Trim(r.Host, "[]")
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
