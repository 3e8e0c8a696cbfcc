package llm

// bytesPerToken is the usual rule of thumb for English and code.
const bytesPerToken = 4

// orEstimate makes u the usage of one call. Counts that the service left out
// are reckoned from the text, since a budget would never trip on zeros.
func (u Usage) orEstimate(req Request, reply Message) Usage {
	u.Calls = 1
	if u.Input <= 0 {
		size := 0
		for _, m := range req.Messages {
			size += m.size()
		}
		for _, t := range req.Tools {
			size += len(t.Name) + len(t.Description) + len(t.Parameters)
		}
		u.Input, u.Estimated = size/bytesPerToken+1, true
	}
	if size := reply.size(); u.Output <= 0 && size > 0 {
		u.Output, u.Estimated = size/bytesPerToken+1, true
	}
	return u
}

func (m Message) size() int {
	size := len(m.Content)
	for _, c := range m.Calls {
		size += len(c.Name) + len(c.Args)
	}
	return size
}

// charge returns u with its Dollars. A nil price charges nothing.
func (p *Price) charge(u Usage) Usage {
	if p == nil {
		return u
	}
	u.Cached = min(u.Cached, u.Input)
	cached := p.Input
	if p.Cached != nil {
		cached = *p.Cached
	}
	u.Dollars = (float64(u.Input-u.Cached)*p.Input + float64(u.Cached)*cached + float64(u.Output)*p.Output) / 1e6
	return u
}
