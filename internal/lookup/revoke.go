package lookup

import (
	"context"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/lookup/token"
)

// revoker revokes the tokens of each password that is replaced. They are void anyway, but would be good again if it came back.
func (s *server) revoker() service.InEveryReplica {
	wake := await.NewSignal()
	s.directory.Subscribe(func(logicalcluster.Name) { wake.Send() })
	return func(ctx context.Context) error {
		known := map[types.UID]token.Credential{}
		for wake.Send(); await.Closed(ctx, s.directory.Synced(), wake); {
			current := map[types.UID]token.Credential{}
			for _, client := range s.directory.Configs.Clients() {
				credential, usable := s.credentialOf(client)
				if usable {
					current[client.UID] = credential
				}
				if old, had := known[client.UID]; had && !old.Equal(credential) {
					go s.revoke(ctx, old, time.Now())
				}
			}
			known = current
		}
		return nil
	}
}

func (s *server) revoke(ctx context.Context, old token.Credential, at time.Time) {
	waiting, cancel := context.WithTimeout(ctx, token.MaxLifetime)
	defer cancel()
	err := s.revocations.Credential(waiting, old, at)
	if err != nil && ctx.Err() == nil {
		log.Log.Error(err, "The tokens of an old password were not revoked", "client", old.Client)
	}
}
