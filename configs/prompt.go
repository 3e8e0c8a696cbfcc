package configs

import (
	"cmp"

	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
)

func readPrompt(c *Config, l *layers) error {
	items := l.file.Get("prompt").List()
	if len(items) == 0 {
		return l.file.Errorf("the config names no prompt; add a line such as `prompt: system.md`")
	}
	for _, n := range items {
		spec, err := promptSpec(n)
		if err != nil {
			return err
		}
		c.Prompt = append(c.Prompt, spec)
	}
	return nil
}

func promptSpec(n yamlfile.Node) (spec prompts.Spec, err error) {
	file := n
	if n.IsMap() {
		f, err := n.Fields("file", "region", "key")
		if err := cmp.Or(err, n.Require("file"), name(f["region"], &spec.Region), name(f["key"], &spec.Key)); err != nil {
			return spec, err
		}
		if spec.Region != "" && spec.Key != "" {
			return spec, n.Errorf("a prompt has a `region` or a `key`, not both")
		}
		file = f["file"]
	}
	return spec, name(file, &spec.File)
}
