package main

import (
	"context"
	"slices"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/redact"
)

// A discreetModel is sent no credential and answers with none, since its words
// are stored without passing the pool. Other secrets could be words of the
// prompt, which the rewriter must read and write exactly; the transcripts that
// it is shown have lost them already.
type discreetModel struct {
	model   llm.Model
	secrets *redact.Redactor
}

func (r *rig) discreet(m llm.Model) llm.Model {
	return discreetModel{m, r.secrets.Credentials()}
}

func (d discreetModel) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		req.Messages[i] = d.clean(m)
	}
	reply, err := d.model.Complete(ctx, req)
	reply.Message = d.clean(reply.Message)
	return reply, redact.Error(err, d.secrets.String)
}

func (d discreetModel) clean(m llm.Message) llm.Message {
	m.Content, m.Calls = d.secrets.String(m.Content), slices.Clone(m.Calls)
	for i, c := range m.Calls {
		m.Calls[i].Args = d.secrets.String(c.Args)
	}
	return m
}
