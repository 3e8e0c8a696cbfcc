package simmodel

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
)

// A Cache is a way in which a gateway answers a request that it has seen before.
type Cache string

// The kinds of cache.
const (
	// SameID sends the first reply again as it was.
	SameID Cache = "same_id"
	// NewID gives it a new id.
	NewID Cache = "new_id"
	// Header gives it a new id, and reports the hit in a header.
	Header Cache = "header"
)

type cachedReply struct {
	n     int
	reply Reply
}

// replay answers a request from the cache, if it is there.
func (s *Server) replay(w http.ResponseWriter, p protocol, n int, req Request) bool {
	if s.Cache == "" {
		return false
	}
	s.mu.Lock()
	c, ok := s.cached[req.URI+string(req.Body)]
	s.mu.Unlock()
	if !ok {
		return false
	}
	if s.Cache == SameID {
		n = c.n
	}
	if s.Cache == Header {
		w.Header().Set("X-Cache-Status", "Hit")
	}
	send(w, p, n, req, c.reply)
	return true
}

func (s *Server) keep(n int, req Request, reply Reply) {
	if s.Cache == "" || reply.Fault != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached == nil {
		s.cached = map[string]cachedReply{}
	}
	s.cached[req.URI+string(req.Body)] = cachedReply{n, reply}
}

// replyID is the id of call number n. It looks random, as those of real services do.
func replyID(n int) string {
	sum := sha256.Sum256([]byte(strconv.Itoa(n)))
	return hex.EncodeToString(sum[:12])
}
