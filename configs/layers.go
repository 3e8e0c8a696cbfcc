package configs

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// layers decides which of flag, variable, file and default gives a setting.
// The file's values go into viper as nodes, which keeps their lines and keeps
// viper from converting them: it would read `timeout: 30` as 30 ns.
type layers struct {
	file  yamlfile.Node
	viper *viper.Viper
	flags map[string]*pflag.Flag // those that were passed, by setting
}

func newLayers(file yamlfile.Node, flags *pflag.FlagSet) *layers {
	l := &layers{file: file, viper: viper.New(), flags: map[string]*pflag.Flag{}}
	for key, text := range map[string]string{
		"agent.max_steps": "20", "agent.time_limit": "5m",
		"gate.green": "0.8", "gate.margin": "0.3", "gate.risk": "0.05",
		"budget.attempts": "20",
		"edits.max_lines": "12", "edits.max_chars": "1500",
		"concurrency": "8",
	} {
		l.viper.SetDefault(key, yamlfile.Literal("the default of "+key, text))
	}
	for _, key := range []string{"concurrency", "rigor"} {
		if flags != nil && flags.Changed(key) {
			l.flags[key] = flags.Lookup(key)
			_ = l.viper.BindPFlag(key, l.flags[key]) // fails only for a nil flag
		}
	}
	return l
}

// setting returns the scalar at a key such as "gate.risk", from the first layer
// that has it, or the zero Node. Its errors name the flag, variable or line.
func (l *layers) setting(key string) yamlfile.Node {
	env := "PROMPTOPT_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
	l.viper.MustBindEnv(key, env)
	node := l.file
	for name := range strings.SplitSeq(key, ".") {
		node = node.Get(name)
	}
	if !node.IsEmpty() {
		_ = l.viper.MergeConfigMap(nest(key, node)) // never fails
	}
	switch v := l.viper.Get(key).(type) {
	case nil:
		return yamlfile.Node{}
	case yamlfile.Node:
		return v
	default:
		if l.flags[key] != nil {
			return yamlfile.Literal("--"+key, fmt.Sprint(v))
		}
		return yamlfile.Literal(env, fmt.Sprint(v))
	}
}

func nest(key string, value any) map[string]any {
	if first, rest, ok := strings.Cut(key, "."); ok {
		return map[string]any{first: nest(rest, value)}
	}
	return map[string]any{key: value}
}

// section returns the settings of a section that holds only these scalars.
func (l *layers) section(name string, keys ...string) (map[string]yamlfile.Node, error) {
	if _, err := fields(l.file.Get(name), keys...); err != nil {
		return nil, err
	}
	settings := map[string]yamlfile.Node{}
	for _, key := range keys {
		settings[key] = l.setting(name + "." + key)
	}
	return settings, nil
}

// fields is Node.Fields, with a better answer to a key pasted into the file.
func fields(n yamlfile.Node, known ...string) (map[string]yamlfile.Node, error) {
	for _, key := range []string{"api_key", "apiKey", "api-key", "apikey", "openai_api_key", "OPENAI_API_KEY"} {
		if secret := n.Get(key); !secret.IsZero() {
			return nil, secret.Errorf("a key must not stand in the config, which gets committed and copied; put it in an environment variable, and name that with `api_key_env`")
		}
	}
	return n.Fields(known...)
}
