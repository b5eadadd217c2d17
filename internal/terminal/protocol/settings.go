package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
)

// AgentBinary is the agent's name.
const AgentBinary = "terminal-agent"

// SettingsVariable is the environment variable that holds Settings, as JSON.
const SettingsVariable = "TERMINAL_SETTINGS"

// Settings are what the controller tells an agent of its terminal. Nothing in them is secret.
type Settings struct {
	Creator terminal.Identity `json:"creator"`
	// BySubject says that the creator's username may also be the subject of their token.
	BySubject bool `json:"bySubject,omitempty"`
	// Server is the workspace's URL, and CA verifies it. Without a CA, the system's are used.
	Server string `json:"server"`
	CA     []byte `json:"ca,omitempty"`
	// Workspace is the name to show.
	Workspace string `json:"workspace"`
	// Deadline and IdleTimeout end the agent. Zero means no limit.
	Deadline    time.Time     `json:"deadline,omitzero"`
	IdleTimeout time.Duration `json:"idleTimeout,omitempty"`
}

// Encode returns the variable's value. It has no $, which Kubernetes would expand.
func (s Settings) Encode() (string, error) {
	data, err := json.Marshal(s)
	return strings.ReplaceAll(string(data), "$", `\u0024`), err
}

// DecodeSettings reads what Encode wrote.
func DecodeSettings(value string) (Settings, error) {
	var s Settings
	err := json.Unmarshal([]byte(value), &s)
	if err == nil && (s.Creator.Username == "" || !strings.HasPrefix(s.Server, "https://")) {
		err = errors.New("it needs creator.username, and an https server")
	}
	if err != nil {
		return s, fmt.Errorf("%s, which terminal-controller-manager sets: %w", SettingsVariable, err)
	}
	return s, nil
}

// End returns when the terminal's time is up, and why. The time is zero if it has no limit.
func (s Settings) End(lastActive time.Time) (time.Time, string) {
	if idle := lastActive.Add(s.IdleTimeout); s.IdleTimeout > 0 && (s.Deadline.IsZero() || idle.Before(s.Deadline)) {
		return idle, fmt.Sprintf("the terminal has ended after %s without input", s.IdleTimeout)
	}
	return s.Deadline, "the terminal has reached the end of its lifetime"
}
