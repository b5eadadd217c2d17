package protocol_test

import (
	"testing"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

func TestSameUser(t *testing.T) {
	creator := terminal.Identity{Username: "a", UID: "1"}
	for other, want := range map[terminal.Identity]bool{
		{Username: "a", UID: "1"}:                       true,
		{Username: "a"}:                                 true,
		{Username: "a", UID: "2"}:                       false,
		{Username: "b", UID: "1"}:                       false,
		{Username: "a", UID: "1", Cluster: "workspace"}: false,
	} {
		if got := protocol.SameUser(creator, other); got != want {
			t.Errorf("%+v: got %v", other, got)
		}
	}
	if protocol.SameUser(terminal.Identity{}, terminal.Identity{}) {
		t.Error("nobody is not a user")
	}
}
