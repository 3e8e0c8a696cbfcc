package llm

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
)

// A Sample is a model's answers to some requests for random words.
type Sample struct {
	Receipts []Receipt
	Usage    Usage
	// Copied reports that one request got the same words each time, and another got others.
	Copied bool
}

func randomWords(tag string) Request {
	return Request{MaxTokens: probeTokens, Messages: []Message{
		{Role: User, Content: "Write twelve unrelated words, chosen at random, and nothing else. Ignore this tag: " + tag},
	}}
}

// Novel makes a small call that has never been made before.
func (c *Client) Novel(ctx context.Context) (Reply, error) {
	return c.Complete(ctx, randomWords(rand.Text()))
}

// Sample sends one request, and then another three times, at a temperature of 1 if the model takes one.
func (c *Client) Sample(ctx context.Context) (s Sample, err error) {
	const shortest = 40 // bytes; less may be a refusal, or be chosen twice by chance
	other, tag := rand.Text(), rand.Text()
	random := true
	var texts []string
	for _, t := range []string{other, tag, tag, tag} {
		req := randomWords(t)
		req.random = random
		reply, err := c.Complete(ctx, req)
		if random && errors.Is(err, ErrFatal) {
			random = false
			reply, err = c.Complete(ctx, randomWords(t))
		}
		if s.Usage.Add(reply.Usage); err != nil {
			return s, err
		}
		s.Receipts, texts = append(s.Receipts, reply.Receipt), append(texts, reply.Message.Content)
	}
	words := texts[1]
	s.Copied = words != texts[0] && words == texts[2] && words == texts[3] && len(words) >= shortest && !strings.Contains(words, tag)
	return s, nil
}
