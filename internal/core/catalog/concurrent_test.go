package catalog_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/souk-project/souk/internal/core/catalog"
)

func TestReadersSeeEditsInOrderWhileOthersWrite(t *testing.T) {
	const edits = 300
	title := func(i int) string { return fmt.Sprintf("%04d", i) }
	c := shop(newExport("api", "team"), newMetadata("team", title(0)))
	c.Subscribe(func(catalog.Change) { c.Tenants() })

	var all sync.WaitGroup
	all.Go(func() {
		for i := 1; i <= edits; i++ {
			c.SetProviderMetadata(seller, "team", newMetadata("team", title(i)))
		}
	})
	all.Go(func() {
		for range edits {
			c.SetBinding(buyer, "mine", boundTo("api"))
			c.SetBinding(buyer, "mine", nil)
		}
	})
	for range 4 {
		all.Go(func() {
			for seen := ""; seen != title(edits); {
				entries, err := c.Entries(buyer)
				if err != nil || len(entries) != 1 || entries[0].Stored().Spec.DisplayName < seen {
					t.Errorf("after %q came %v, %v", seen, entries, err)
					return
				}
				seen = entries[0].Spec.DisplayName
			}
		})
	}
	all.Wait()
}
