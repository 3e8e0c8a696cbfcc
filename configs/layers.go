package configs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// defaults are the settings that are not zero when nothing sets them.
func defaults() map[string]string {
	return map[string]string{
		"agent.max_steps": "20", "agent.time_limit": "5m",
		"gate.green": "0.8", "gate.margin": "0.3", "gate.risk": "0.05",
		"budget.attempts": "20",
		"edits.max_lines": "12", "edits.max_chars": "1500",
		"concurrency":    "8",
		"nightly.trials": "5", "retention": "30d",
		"daemon.schedule": "0 3 * * *", "daemon.time_zone": "Local", "daemon.listen": "127.0.0.1:8642",
	}
}

const settingOfFlag = "setting"

// BindFlag makes a flag, where it is passed, the value of a setting such as "budget.attempts".
func BindFlag(flags *pflag.FlagSet, name, setting string) {
	_ = flags.SetAnnotation(name, settingOfFlag, []string{setting}) // fails only for an unknown flag
}

// layers has viper choose among flag, variable, file and default. Defaults and
// the file's values go in as nodes, which keeps their lines and keeps viper
// from converting them: it would read `timeout: 30` as 30 ns.
type layers struct {
	// file also has the lists and mappings, whose keys viper would lower-case and split at dots.
	file  yamlfile.Node
	viper *viper.Viper
	// flags names, by setting, those that were passed.
	flags map[string]string
}

func newLayers(file yamlfile.Node, flags *pflag.FlagSet) *layers {
	l := &layers{file: file, viper: viper.New(), flags: map[string]string{}}
	for key, text := range defaults() {
		l.viper.SetDefault(key, yamlfile.Literal("the default of "+key, text))
	}
	_ = l.viper.MergeConfigMap(settingsOf(file, 2)) // never fails
	if flags != nil {
		flags.Visit(func(f *pflag.Flag) {
			if f.Value.String() == "" { // as from an unset shell variable
				return
			}
			for _, key := range f.Annotations[settingOfFlag] {
				l.flags[key] = "--" + f.Name
				_ = l.viper.BindPFlag(key, f) // fails only for a nil flag
			}
		})
	}
	return l
}

// settingsOf turns so many levels of a mapping into viper's form. An empty value sets nothing.
func settingsOf(n yamlfile.Node, levels int) map[string]any {
	settings := map[string]any{}
	pairs, _ := n.Pairs() // each section reports on its own shape
	for _, p := range pairs {
		switch isSection := p.Value.IsMap() && levels > 1 && !slices.Contains(topLevelSettings, p.Key); {
		case isSection:
			settings[p.Key] = settingsOf(p.Value, levels-1)
		case !p.Value.IsEmpty() && (levels == 1 || slices.Contains(topLevelSettings, p.Key)):
			settings[p.Key] = p.Value
		}
	}
	return settings
}

// topLevelSettings stand in no section.
var topLevelSettings = []string{"concurrency", "retention"}

// setting returns the scalar at a key such as "gate.risk", from the first layer
// that has it, or the zero Node. Its errors name the flag, variable or line.
func (l *layers) setting(key string) yamlfile.Node {
	// With AutomaticEnv, a variable such as PROMPTOPT_AGENT would blank a whole section.
	variable := "PROMPTOPT_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
	l.viper.MustBindEnv(key, variable)
	switch v := l.viper.Get(key).(type) {
	case nil:
		return yamlfile.Node{}
	case yamlfile.Node:
		return v
	default:
		return yamlfile.Literal(cmp.Or(l.flags[key], variable), fmt.Sprint(v))
	}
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
			return nil, secret.Errorf("a key must not be in the config, which gets committed and copied; put it in an environment variable, and name that with `api_key_env`")
		}
	}
	return n.Fields(known...)
}
