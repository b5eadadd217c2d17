package portal

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/portal/session"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	// maxTerminals is how many a login may have started and not closed.
	maxTerminals = 100
	// endTimeout is for ending one Terminal.
	endTimeout = 10 * time.Second
)

// terminals looks after the Terminals that logins have started. Each ends when its page closes it or its login ends, and outlives a replica.
type terminals struct {
	// stopping ends with the process.
	stopping context.Context
	stop     context.CancelFunc

	mu sync.Mutex
	// kept are the sessions whose end this replica waits for.
	kept    map[*session.Session]bool
	running sync.WaitGroup
}

func newTerminals() *terminals {
	t := &terminals{kept: map[*session.Session]bool{}}
	t.stopping, t.stop = context.WithCancel(context.Background())
	return t
}

// run lets the Terminals that are being ended go before the process does.
func (t *terminals) run(ctx context.Context) error {
	<-ctx.Done()
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	t.running.Wait()
	return nil
}

// keepTerminals has this replica end a session's Terminals with it. It is safe to repeat.
func (s *server) keepTerminals(own *session.Session) {
	t := s.terminals
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept[own] || t.stopping.Err() != nil {
		return
	}
	t.kept[own] = true
	t.running.Go(func() {
		// Ending a Terminal takes a token that still works.
		for !own.EndsWithin(2 * tokenInterval) {
			if t.release(own) || (!await.Sleep(t.stopping, tokenInterval) && own.Err() == nil) {
				return
			}
		}
		open, token := own.Terminals()
		for _, started := range open {
			s.endTerminal(context.Background(), token, started)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.kept, own)
	})
}

// release stops looking after a session that has no Terminals, and reports whether it has.
func (t *terminals) release(own *session.Session) bool {
	if open, _ := own.Terminals(); len(open) > 0 {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// One that was started just now has found the session still kept.
	open, _ := own.Terminals()
	if len(open) == 0 {
		delete(t.kept, own)
	}
	return len(open) == 0
}

func (s *server) createTerminal(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	config, err := s.configOf(req, own)
	if err != nil {
		return nil, err
	}
	if open, _ := own.Terminals(); len(open) >= maxTerminals {
		return nil, failure(http.StatusTooManyRequests, "this login has started %d terminals that it has not closed; sign in again", maxTerminals)
	}
	c, err := protocol.Scheme.NewClient(config)
	if err != nil {
		return nil, err
	}
	// A browser that leaves must not keep the portal from learning the name.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), requestTimeout)
	defer cancel()
	made := &terminal.Terminal{ObjectMeta: metav1.ObjectMeta{GenerateName: "portal-"}}
	if err := c.Create(ctx, made); err != nil {
		return nil, fromKCP(err)
	}
	started := session.Terminal{Workspace: req.PathValue("workspace"), Name: made.Name, UID: made.UID}
	if err := own.ChangeTerminals(ctx, func(open []session.Terminal) []session.Terminal { return append(open, started) }); err != nil {
		s.endTerminal(ctx, config.BearerToken, started)
		return nil, unreachable("kcp", err)
	}
	s.keepTerminals(own) //nolint:contextcheck // It outlives the request.
	return map[string]any{"name": made.Name, "uid": made.UID}, nil
}

func (s *server) closeTerminal(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	token, err := own.Token()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), requestTimeout)
	defer cancel()
	var closed session.Terminal
	err = own.ChangeTerminals(ctx, func(open []session.Terminal) []session.Terminal {
		i := slices.IndexFunc(open, func(t session.Terminal) bool { return string(t.UID) == req.PathValue("uid") })
		if i < 0 {
			return open
		}
		closed = open[i]
		return slices.Delete(open, i, i+1)
	})
	if closed.UID != "" {
		s.endTerminal(ctx, token, closed)
	}
	if err != nil {
		return nil, unreachable("kcp", err)
	}
	return struct{}{}, nil
}

func (s *server) endTerminal(ctx context.Context, token string, started session.Terminal) {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	if err := s.deleteTerminal(ctx, token, started); err != nil {
		log.Log.Error(err, "Cannot end a Terminal, so its idle timeout will", "workspace", started.Workspace, "name", started.Name)
	}
}

// deleteTerminal tells the agent to stop if the user may not delete the Terminal. The controller then deletes it.
func (s *server) deleteTerminal(ctx context.Context, token string, started session.Terminal) error {
	c, err := protocol.Scheme.NewClient(s.configFor(token, started.Workspace))
	if err != nil {
		return err
	}
	if kube.IgnoreNotFound(c.Delete(ctx, &terminal.Terminal{ObjectMeta: metav1.ObjectMeta{Name: started.Name}}, kube.Preconditions{UID: &started.UID})) == nil {
		return nil
	}
	return await.Until(ctx, "the terminal's agent", func(ctx context.Context) error {
		agent, err := s.dialAgent(ctx, string(started.UID))
		if err != nil {
			return err
		}
		defer func() { _ = agent.CloseNow() }()
		greet(agent, protocol.Hello{AuthToken: token}, []byte{protocol.End})
		agent.SetReadLimit(maxFrame)
		for err == nil {
			_, _, err = agent.Read(ctx)
		}
		if websocket.CloseStatus(err) == protocol.CloseEnded {
			return nil
		}
		return await.GiveUp(err)
	})
}
