package simmodel

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/promptopt/promptopt/internal/llm"
)

// interactions is Google's Interactions protocol. It keeps no earlier interaction.
type interactions struct{}

func (interactions) decode(body []byte) (Request, error) {
	if !gjson.ValidBytes(body) {
		return Request{}, errors.New("the request is not JSON")
	}
	wire := gjson.ParseBytes(body)
	req := Request{Model: wire.Get("model").Str, Stream: wire.Get("stream").Bool()}
	req.addText(llm.System, wire.Get("system_instruction").Str)
	req.addSteps(llm.User, wire.Get("input"))
	for _, t := range wire.Get("tools").Array() {
		req.Tools = append(req.Tools, llm.Tool{Name: t.Get("name").Str, Description: t.Get("description").Str, Parameters: []byte(t.Get("parameters").Raw)})
	}
	return req, nil
}

func (r *Request) addSteps(from llm.Role, steps gjson.Result) {
	for _, step := range steps.Array() {
		switch step.Get("type").Str {
		case "user_input":
			r.addSteps(llm.User, step.Get("content"))
		case "model_output":
			r.addSteps(llm.Assistant, step.Get("content"))
		case "function_call":
			r.addCall(llm.Call{ID: step.Get("id").Str, Name: step.Get("name").Str, Args: step.Get("arguments").Raw})
		case "function_result":
			r.Messages = append(r.Messages, llm.Message{Role: llm.ToolRole, Content: step.Get("result").String(), CallID: step.Get("call_id").Str})
		default:
			r.addText(from, step.Str+step.Get("text").Str)
		}
	}
}

func (interactions) encode(n int, req Request, reply Reply) any {
	steps, status := []object{}, "completed"
	if reply.Text != "" {
		steps = append(steps, object{"type": "model_output", "content": []object{{"type": "text", "text": reply.Text}}})
	}
	for _, c := range reply.Calls {
		steps, status = append(steps, object{"type": "function_call", "id": c.ID, "name": c.Name, "arguments": argsObject(c.Args)}), "requires_action"
	}
	if reply.Cut {
		status = "incomplete"
	}
	u := count(req, reply)
	return object{
		"id": "v1_" + replyID(n), "object": "interaction", "model": req.Model, "status": status, "steps": steps,
		"usage": object{"total_input_tokens": u.input, "total_output_tokens": u.output, "total_tokens": u.input + u.output},
	}
}

func (p interactions) stream(n int, req Request, reply Reply) (events []event) {
	add := func(name string, data object) {
		data["event_type"] = name
		events = append(events, event{name: name, data: data, closing: name == "interaction.completed"})
	}
	index := 0
	addStep := func(step object, kind, field, text string) {
		add("step.start", object{"index": index, "step": step})
		for _, piece := range pieces(text) {
			add("step.delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		add("step.stop", object{"index": index})
		index++
	}
	whole := p.encode(n, req, reply).(object)
	delete(whole, "steps")
	add("interaction.created", object{"interaction": object{"id": whole["id"], "status": "in_progress"}})
	if reply.Text != "" {
		addStep(object{"type": "model_output"}, "text", "text", reply.Text)
	}
	for _, c := range reply.Calls {
		addStep(object{"type": "function_call", "id": c.ID, "name": c.Name, "arguments": object{}}, "arguments_delta", "arguments", c.Args)
	}
	add("interaction.completed", object{"interaction": whole})
	return append(events, event{name: "done", data: "[DONE]"})
}

func (interactions) encodeFault(f Fault) any { return gemini{}.encodeFault(f) }
