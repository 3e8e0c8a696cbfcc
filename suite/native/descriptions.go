package native

import (
	"fmt"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite/agent"
)

// inlineTools starts the name of each part among the tools that the config itself declares.
const inlineTools = "promptopt.yaml#agent.tools"

// descriptionPart names a tool's description as a prompts.Source does.
func descriptionPart(tool yamlfile.Node, name, key string, listed bool) string {
	if listed {
		key += "[" + name + "]"
	}
	if !tool.Get("function").IsZero() {
		key += ".function"
	}
	return strings.Replace(key+".description", "#.", "#", 1)
}

// describe gives tools, which are in the set's order, the descriptions that v
// holds. The other parts of v are the system prompt.
func (s *toolset) describe(tools []agent.Tool, v prompts.Version) (_ []agent.Tool, system string, err error) {
	var rest prompts.Version
	for _, part := range v.Parts {
		file, _, _ := strings.Cut(part.Name, "#")
		switch i, describes := s.described[part.Name]; {
		case describes:
			tools = slices.Clone(tools)
			tools[i].Description = part.Text
		case slices.Contains(s.files, file) || strings.HasPrefix(part.Name, inlineTools):
			return nil, "", fmt.Errorf("the prompt has the part %s, which is no tool's description; of the agent's tools, only those can be edited, as with `key: \"[*].description\"`", part.Name)
		default:
			rest.Parts = append(rest.Parts, part)
		}
	}
	return tools, rest.Text(), nil
}
