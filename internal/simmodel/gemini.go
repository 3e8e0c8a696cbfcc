package simmodel

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/promptopt/promptopt/internal/llm"
)

// gemini is Google's generateContent protocol, whose path names the model and
// asks for a stream. Like the real service, it gives calls no id.
type gemini struct{ path string }

type geminiContent struct {
	Role  string
	Parts []struct {
		Text         string
		FunctionCall *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *struct {
			ID       string
			Response json.RawMessage
		}
	}
}

func (g gemini) decode(body []byte) (Request, error) {
	var wire struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []llm.Tool }
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	model, method, _ := strings.Cut(path.Base(g.path), ":")
	req := Request{Model: model, Stream: method == "streamGenerateContent"}
	req.addContent(llm.System, wire.SystemInstruction)
	for _, c := range wire.Contents {
		if c.Role == "model" {
			req.addContent(llm.Assistant, c)
		} else {
			req.addContent(llm.User, c)
		}
	}
	for _, t := range wire.Tools {
		req.Tools = append(req.Tools, t.FunctionDeclarations...)
	}
	return req, nil
}

func (r *Request) addContent(from llm.Role, c geminiContent) {
	for _, p := range c.Parts {
		r.addText(from, p.Text)
		if call := p.FunctionCall; call != nil {
			r.addCall(llm.Call{ID: call.ID, Name: call.Name, Args: string(call.Args)})
		}
		if result := p.FunctionResponse; result != nil {
			r.Messages = append(r.Messages, llm.Message{Role: llm.ToolRole, Content: string(result.Response), CallID: result.ID})
		}
	}
}

func (gemini) encode(n int, req Request, reply Reply) any {
	parts, reason := []object{}, "STOP"
	if reply.Text != "" {
		parts = append(parts, object{"text": reply.Text})
	}
	for _, c := range reply.Calls {
		parts = append(parts, object{"functionCall": object{"name": c.Name, "args": argsObject(c.Args)}})
	}
	if reply.Cut {
		reason = "MAX_TOKENS"
	}
	u := count(req, reply)
	return object{
		"responseId": replyID(n), "modelVersion": req.Model,
		"candidates":    []object{{"index": 0, "content": object{"role": "model", "parts": parts}, "finishReason": reason}},
		"usageMetadata": object{"promptTokenCount": u.input, "candidatesTokenCount": u.output, "totalTokenCount": u.input + u.output},
	}
}

func (g gemini) stream(n int, req Request, reply Reply) []event {
	var events []event
	for _, piece := range pieces(reply.Text) {
		events = append(events, event{data: object{"candidates": []object{{"index": 0, "content": object{"role": "model", "parts": []object{{"text": piece}}}}}}})
	}
	last := g.encode(n, req, reply).(object)
	if reply.Text != "" {
		last["candidates"].([]object)[0]["content"].(object)["parts"].([]object)[0]["text"] = ""
	}
	return append(events, event{data: last, closing: true})
}

func (gemini) encodeFault(f Fault) any {
	return object{"error": object{"code": f.Status, "message": f.Message, "status": f.Code}}
}
