package portal

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

// terminals are the Terminals that logins have started. Each ends when its page closes it, its login ends or the portal stops.
type terminals struct {
	mu sync.Mutex
	// open has the function that ends each.
	open    map[*session.Session]map[types.UID]context.CancelFunc
	running sync.WaitGroup
}

func (t *terminals) count(own *session.Session) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open[own])
}

// keep runs a Terminal's keeper, whose context ends when the Terminal must.
func (t *terminals) keep(own *session.Session, uid types.UID, keeper func(context.Context)) {
	ctx, end := context.WithCancel(own)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open[own] == nil {
		t.open[own] = map[types.UID]context.CancelFunc{}
	}
	t.open[own][uid] = end
	t.running.Go(func() {
		defer end()
		keeper(ctx)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.open[own], uid)
		if len(t.open[own]) == 0 {
			delete(t.open, own)
		}
	})
}

// run ends them all once ctx ends, as the logins do not outlive the process.
func (t *terminals) run(ctx context.Context) error {
	<-ctx.Done()
	t.mu.Lock()
	for own := range t.open {
		own.End()
	}
	t.mu.Unlock()
	t.running.Wait()
	return nil
}

func (s *server) createTerminal(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	if s.terminals.count(own) >= maxTerminals {
		return nil, failure(http.StatusTooManyRequests, "this login has started %d terminals that it has not closed; sign in again", maxTerminals)
	}
	config, err := s.asUser(req, own)
	if err != nil {
		return nil, err
	}
	c, err := protocol.Scheme.NewClient(config)
	if err != nil {
		return nil, err
	}
	made := &terminal.Terminal{ObjectMeta: metav1.ObjectMeta{GenerateName: "portal-"}}
	// A browser that leaves must not keep the portal from learning the name.
	if err := c.Create(context.WithoutCancel(req.Context()), made); err != nil {
		return nil, fromKCP(err)
	}
	workspace := req.PathValue("workspace")
	s.terminals.keep(own, made.UID, func(ctx context.Context) { //nolint:contextcheck // It outlives the request.
		awaitEnd(ctx, own)
		if err := s.endTerminal(context.WithoutCancel(ctx), own.LastToken(), workspace, made); err != nil {
			log.Log.Error(err, "Cannot end a Terminal, so its idle timeout will", "workspace", workspace, "name", made.Name)
		}
	})
	return map[string]any{"name": made.Name, "uid": made.UID}, nil
}

func (s *server) closeTerminal(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	s.terminals.mu.Lock()
	defer s.terminals.mu.Unlock()
	if end := s.terminals.open[own][types.UID(req.PathValue("uid"))]; end != nil {
		end()
	}
	return struct{}{}, nil
}

// awaitEnd also returns when the login's last token is about to expire, as ending a Terminal takes one that works.
func awaitEnd(ctx context.Context, own *session.Session) {
	for ctx.Err() == nil && !own.EndsWithin(2*tokenInterval) {
		await.Sleep(ctx, tokenInterval)
	}
}

// endTerminal deletes a Terminal. If the user may not, it tells the agent to stop, and the controller deletes it.
func (s *server) endTerminal(ctx context.Context, token, workspace string, made *terminal.Terminal) error {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	c, err := protocol.Scheme.NewClient(s.configFor(token, workspace))
	if err != nil {
		return err
	}
	if kube.IgnoreNotFound(c.Delete(ctx, made, kube.Preconditions{UID: &made.UID})) == nil {
		return nil
	}
	return await.Until(ctx, "the terminal's agent", func(ctx context.Context) error {
		agent, err := s.dialAgent(ctx, string(made.UID))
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
