package protocol

import (
	"context"
	"errors"
	"time"

	"github.com/coder/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
)

// Stopped is an agent's reason for closing when it gets a signal. It does not know why, but its Terminal's status soon does.
const Stopped = "the terminal was stopped"

// statusLag is how long a kubelet and the controller may take to say why a pod has stopped, also on a busy node.
const statusLag, statusPoll = 30 * time.Second, 200 * time.Millisecond

// Failure is why a terminal has ended against its user's will.
type Failure string

func (f Failure) Error() string { return string(f) }

// Explain takes how a connection has ended, or why none could be made. It returns a Failure instead, if the Terminal's status gives one.
func Explain(ctx context.Context, cause error, read func(context.Context) (*terminal.Terminal, error)) error {
	closed, isClosed := errors.AsType[websocket.CloseError](cause)
	stopped := closed.Code == CloseEnded && closed.Reason == Stopped
	if !stopped && isClosed && closed.Code != CloseUnavailable {
		return cause
	}
	ctx, cancel := context.WithTimeout(ctx, statusLag)
	defer cancel()
	for {
		t, err := read(ctx)
		if apierrors.IsNotFound(err) || (err == nil && t.DeletionTimestamp != nil) {
			return websocket.CloseError{Code: CloseEnded, Reason: "the Terminal was deleted"}
		}
		var message string
		if ready := meta.FindStatusCondition(t.Status.Conditions, terminal.ConditionReady); ready != nil {
			message = ready.Message
		}
		switch {
		case t.Status.Phase == terminal.PhaseFailed:
			return Failure(message)
		case !stopped:
			return cause
		case t.Status.Phase == terminal.PhaseCreating:
			return Failure("the terminal's pod was deleted or stopped, and its shell with it")
		case !await.Sleep(ctx, statusPoll):
			return Failure("the terminal was stopped from outside, and its status does not say why")
		}
	}
}
