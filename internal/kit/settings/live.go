// Package settings lets a module's binary follow its ConfigMap. A setting is
// one of its flags: first comes the default, then the ConfigMap, then the command line.
package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// Set is a struct of the flags that can change while a binary runs.
type Set[T any] interface {
	*T
	// AddFlags binds the fields to flags, and returns each setting's flag by its dotted key.
	AddFlags(*pflag.FlagSet) map[string]string
	// Validate refuses values that the flags' types let through.
	Validate() error
}

// Live holds the current values of a Set.
type Live[T any, P Set[T]] struct {
	kubeconfig, configMap string

	commandLine *pflag.FlagSet
	current     atomic.Pointer[T]
	// inForce is the part of the ConfigMap that current has.
	inForce map[string]string
}

// AddFlags adds the Set's flags, and those that say where the module's ConfigMap is.
func (l *Live[T, P]) AddFlags(flags *pflag.FlagSet, module string) {
	l.commandLine = flags
	for key, name := range P(new(T)).AddFlags(flags) {
		flags.Lookup(name).Usage += " Overrides the setting " + key + "."
	}
	flags.StringVar(&l.configMap, "settings-configmap", modules.DefaultNamespace+"/"+module+"-settings", "The module's ConfigMap, as NAMESPACE/NAME. It need not exist.")
	flags.StringVar(&l.kubeconfig, "settings-kubeconfig", "",
		"Kubeconfig of the runtime cluster, or else the file "+module+"-settings.kubeconfig from \"souk install\". Defaults to this pod's cluster; outside one, no settings are read.")
}

// Get returns the current values. It may be called once Add has returned.
func (l *Live[T, P]) Get() T { return *l.current.Load() }

// reset takes the values from the command line alone.
func (l *Live[T, P]) reset() error {
	values, err := l.build(nil)
	l.current.Store(values)
	return err
}

// update takes a ConfigMap's content, and reports whether a value has changed. A bad value leaves its setting as it was.
func (l *Live[T, P]) update(log logr.Logger, data map[string]string) bool {
	next := map[string]string{}
	keys := P(new(T)).AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		text, isSet := data[key]
		switch _, err := l.build(map[string]string{key: text}); {
		case !isSet:
		case l.commandLine.Changed(keys[key]):
			log.Info("A flag overrides a setting", "setting", key, "flag", "--"+keys[key])
		case err == nil:
			next[key] = text
		default:
			log.Error(err, "A setting stays as it was", "setting", key)
			if last, ok := l.inForce[key]; ok {
				next[key] = last
			}
		}
	}
	values, err := l.build(next)
	if err != nil || maps.Equal(next, l.inForce) {
		return false
	}
	log.Info("Settings have changed", "settings", next)
	l.inForce = next
	l.current.Store(values)
	return true
}

func (l *Live[T, P]) build(data map[string]string) (*T, error) {
	values, flags := new(T), pflag.NewFlagSet("", pflag.ContinueOnError)
	for key, name := range P(values).AddFlags(flags) {
		var texts []string
		if explicit := l.commandLine.Lookup(name); explicit.Changed {
			texts = []string{explicit.Value.String()}
		} else if text, isSet := data[key]; isSet && (json.Unmarshal([]byte(text), &texts) != nil || texts == nil) {
			// A list is a flag that is given once for each item. This is no list.
			texts = []string{text}
		}
		for _, text := range texts {
			if err := flags.Set(name, text); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return values, P(values).Validate()
}
