package llm

import (
	"context"
	"encoding/json"

	openai "github.com/sashabaranov/go-openai"
)

// responses is the Responses protocol. Nothing is stored at the service, so a
// message's Replay is all its output items, encrypted reasoning included.
type responses struct{}

func (responses) settings(maxTokens int, effort string, w workarounds) fields {
	const fewestTokens = 16 // OpenAI refuses a lower cap
	f := fields{"store": false}
	if w&lacksEncryptedReasoning == 0 {
		f["include"] = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if maxTokens > 0 {
		f["max_output_tokens"] = max(maxTokens, fewestTokens)
	}
	if effort != "" {
		f["reasoning"] = openai.ResponseReasoning{Effort: effort}
	}
	return f
}

func (responses) call(ctx context.Context, api *openai.Client, x *exchange, req Request) (Reply, error) {
	resp, err := api.CreateResponse(ctx, responsesRequest(req))
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Usage: responsesUsage(resp.Usage), Cut: resp.Status == openai.ResponseStatusIncomplete}
	switch {
	case resp.IncompleteDetails != nil && resp.IncompleteDetails.Reason == "content_filter":
		return reply, errFiltered
	case reply.Cut:
	case resp.Error != nil && resp.Error.Message != "", resp.Output == nil, resp.Status != "" && resp.Status != openai.ResponseStatusCompleted:
		return reply, errNoMessage
	}
	reply.Message, err = fromOutput(x.body)
	return reply, err
}

func responsesRequest(req Request) openai.CreateResponseRequest {
	input := []any{}
	for _, m := range req.Messages {
		input = append(input, inputItems(m)...)
	}
	out := openai.CreateResponseRequest{Input: input}
	for _, t := range req.Tools {
		tool := openai.NewResponseFunctionTool(t.definition())
		tool.Parameters["strict"] = false // left out, it makes every argument required
		out.Tools = append(out.Tools, tool)
	}
	return out
}

func inputItems(m Message) (items []any) {
	var replay []json.RawMessage
	if len(m.Replay) > 0 && json.Unmarshal(m.Replay, &replay) == nil {
		for _, item := range replay {
			items = append(items, item)
		}
		return items
	}
	if m.Role == ToolRole {
		return []any{openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.CallID, Output: m.Content}}
	}
	if m.Content != "" || len(m.Calls) == 0 {
		items = append(items, openai.ResponseInputMessage{Role: string(m.Role), Content: m.Content})
	}
	for _, c := range m.Calls {
		items = append(items, openai.ResponseOutputItem{Type: "function_call", CallID: c.ID, Name: c.Name, Arguments: c.sendableArgs()})
	}
	return items
}

func fromOutput(body []byte) (Message, error) {
	var raw struct{ Output json.RawMessage }
	if err := json.Unmarshal(body, &raw); err != nil || raw.Output == nil {
		return Message{}, err
	}
	var items []openai.ResponseOutputItem
	if err := json.Unmarshal(raw.Output, &items); err != nil {
		return Message{}, err
	}
	var m Message
	for _, item := range items {
		switch item.Type {
		case "function_call":
			m.Calls = append(m.Calls, Call{ID: item.CallID, Name: item.Name, Args: item.Arguments})
		case "message":
			if m.Content != "" {
				m.Content += "\n\n"
			}
			for _, part := range item.Content {
				m.Content += part.Text + part.Refusal
			}
		}
	}
	if m.size() > 0 { // OpenAI refuses reasoning that is sent back with nothing after it
		m.Replay = raw.Output
	}
	return m, nil
}

func responsesUsage(u *openai.ResponseUsage) Usage {
	if u == nil {
		return Usage{}
	}
	out := Usage{Input: u.InputTokens, Output: u.OutputTokens}
	if u.InputTokensDetails != nil {
		out.Cached = u.InputTokensDetails.CachedTokens
	}
	return out
}
