package simmodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// An event is one server-sent event.
type event struct {
	name string
	// data is sent as JSON, unless it is a string.
	data any
	// closing marks the first event that says the answer is whole.
	closing bool
}

// typed is an event that repeats its name in its data.
func typed(name string, data object) event {
	data["type"] = name
	return event{name: name, data: data}
}

// pieces cuts a text into the deltas of a stream.
func pieces(text string) []string {
	var all []string
	for runes := range slices.Chunk([]rune(text), 12) {
		all = append(all, string(runes))
	}
	return all
}

func writeStream(w http.ResponseWriter, events []event, f Fault) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		switch {
		case e.closing && f.CutBody:
			panic(http.ErrAbortHandler)
		case e.closing && f.CutStream:
			return
		case e.name != "":
			fmt.Fprintf(w, "event: %s\n", e.name)
		}
		data, isText := e.data.(string)
		if !isText {
			encoded, _ := json.Marshal(e.data) // only plain values come here
			data = string(encoded)
		}
		fmt.Fprintf(w, "data: %s\n\n", data)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

// argsObject is a call's arguments for the protocols that carry them as JSON
// rather than as text, and so cannot carry malformed ones.
func argsObject(args string) json.RawMessage {
	if !json.Valid([]byte(args)) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(args)
}
