package moduleclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
)

// answerWithin is far more than a running controller takes to report on a change.
const answerWithin = 30 * time.Second

// ErrNoAnswer says that no controller seems to run.
var ErrNoAnswer = errors.New("the change is stored, but module-controller-manager has not reported on it; see that it runs")

// AwaitReady returns the last word on settings that were just written. It tells progress of each step before.
func (m Client) AwaitReady(ctx context.Context, written *modules.ModuleSettings, progress func(message string)) (message string, err error) {
	start := time.Now()
	err = await.Until(ctx, "the module "+written.Name, func(ctx context.Context) error {
		var current modules.ModuleSettings
		if err := m.Client.Get(ctx, client.ObjectKeyFromObject(written), &current); err != nil {
			return await.GiveUp(err)
		}
		ready := meta.FindStatusCondition(current.Status.Conditions, modules.ConditionReady)
		if ready == nil || ready.ObservedGeneration < written.Generation {
			if time.Since(start) > answerWithin {
				return await.GiveUp(ErrNoAnswer)
			}
			return ErrNoAnswer
		}
		switch {
		case ready.Status == metav1.ConditionTrue:
			message = string(modules.VerdictAccepted) + ". " + ready.Message
			return nil
		case ready.Reason == modules.ReasonInvalid && ptr.Equal(written.Spec.Enabled, new(false)) && ptr.Equal(current.Status.Enabled, new(false)):
			message = "its settings are still in error: " + ready.Message
			return nil
		case ready.Reason != modules.ReasonApplying && ready.Reason != modules.ReasonStarting:
			return await.GiveUp(fmt.Errorf("the change is stored, but not in force: %s", ready.Message))
		case ready.Message != message:
			message = ready.Message
			progress(message)
		}
		return errors.New(ready.Message)
	})
	return message, err
}
