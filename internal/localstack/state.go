package localstack

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/moby/sys/atomicwriter"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/ui/authors"
)

const (
	stateFile    = "stack.json"
	stateVersion = 1
)

// state is what must be the same after a restart, besides kcp's data and the certificates.
type state struct {
	Version  int `json:"version"`
	BasePort int `json:"basePort"`
	// Tokens are by user.
	Tokens map[string]string `json:"tokens"`
	// Samples names the modules whose samples were loaded.
	Samples []string `json:"samples"`
	// PagesURL is the one that the samples' content names.
	PagesURL string `json:"pagesURL,omitempty"`
}

func (s *Stack) loadState(ctx context.Context) error {
	s.state = state{Version: stateVersion}
	switch data, err := os.ReadFile(s.Path(stateFile)); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case json.Unmarshal(data, &s.state) != nil:
		return fmt.Errorf("%s is damaged; delete it to keep kcp's data and get new tokens and ports", s.Path(stateFile))
	case s.state.Version != stateVersion:
		return fmt.Errorf("%s has version %d, and this souk reads version %d; upgrade souk, or choose another --dir", s.Path(stateFile), s.state.Version, stateVersion)
	}

	if s.state.Tokens == nil {
		s.state.Tokens = map[string]string{}
	}
	for _, user := range sampleUsers {
		if s.state.Tokens[user.name] == "" {
			s.state.Tokens[user.name] = rand.Text()
		}
	}
	base, reservation, err := reservePorts(ctx, s.state.BasePort)
	if err != nil {
		return err
	}
	s.held = append(s.held, reservation)
	if s.state.BasePort != 0 && s.state.BasePort != base {
		s.opts.Progress("The last run's ports are in use, so the URLs change; source the env file again")
	}
	s.state.BasePort = base
	return s.saveState()
}

// once returns a step that loads a module's samples only the first time, so that a restart undoes no change to them.
func (s *Stack) once(module string, load func(context.Context, *install.Workspace) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if slices.Contains(s.state.Samples, module) {
			return nil
		}
		root, err := install.Root(s.Config(Admin, Root), authors.Kinds)
		if err != nil {
			return err
		}
		if err := load(ctx, root); err != nil {
			return err
		}
		s.state.Samples = append(s.state.Samples, module)
		return s.saveState()
	}
}

func (s *Stack) saveState() error {
	data, err := json.MarshalIndent(s.state, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(s.Path(stateFile), append(data, '\n'))
}

// writeFile replaces a private file at once, so that no reader sees a part of it.
func writeFile(path string, data []byte) error { return atomicwriter.WriteFile(path, data, 0o600) }
