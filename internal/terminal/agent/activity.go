package agent

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"
)

// activity is the time of the last input. A file can carry it across restarts, to the second.
type activity struct {
	file string

	mu        sync.Mutex
	at, saved time.Time
}

func newActivity(file string) (*activity, error) {
	a := &activity{file: file, at: time.Now()}
	if file == "" {
		return a, nil
	}
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return a, os.WriteFile(file, nil, 0o600)
	} else if err != nil {
		return nil, err
	}
	a.at = info.ModTime()
	return a, nil
}

func (a *activity) touch() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.at = time.Now()
	if a.file != "" && a.at.Sub(a.saved) > time.Second {
		// If this fails, a later agent only ends early.
		_ = os.Chtimes(a.file, a.at, a.at)
		a.saved = a.at
	}
}

func (a *activity) last() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.at
}
