package lookup

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/tenant"
)

// installation is the state of an entry in one workspace.
type installation struct {
	target
	DisplayName      string                       `json:"displayName"`
	APIBindingName   string                       `json:"apiBindingName"`
	Phase            marketplace.Phase            `json:"phase"`
	Reason           string                       `json:"reason,omitempty"`
	Message          string                       `json:"message,omitempty"`
	Claims           []marketplace.ClaimStatus    `json:"claims"`
	UnacceptedClaims []marketplace.ClaimReference `json:"unacceptedClaims"`
	// NeededBy are the installed entries that depend on it.
	NeededBy []string `json:"neededBy"`
}

type installationList struct {
	Items []installation `json:"items"`
}

// installed is what a workspace has, as read from kcp just now. That includes what the tenant is no longer shown.
type installed struct {
	entries []marketplace.MarketplaceEntry
	all     []tenant.Installation
}

func (v *visit) readInstalled(ctx context.Context) (now installed, _ error) {
	bindings, err := v.Bindings(ctx)
	if err != nil {
		return now, refusalOf(err)
	}
	for _, e := range v.cluster.Catalog.Installed(bindings, func(l *catalog.Listing) bool { return v.shows(v.cluster, l) }) {
		entry := entryOf(e.Listing)
		entry.Spec.APIBindingName, entry.Status = e.BindingName, e.Status
		now.entries = append(now.entries, *entry)
	}
	now.all = tenant.Installations(now.entries, bindings)
	for i, in := range now.all {
		// An entry stands for one binding, so a second one to its export goes by its own name.
		if in.Listed != nil && in.Listed.Spec.APIBindingName != in.Name {
			now.all[i].Listed = nil
		}
	}
	return now, nil
}

func shownAs(in tenant.Installation) *marketplace.MarketplaceEntry {
	return cmp.Or(in.Listed, tenant.StandIn(in.Binding))
}

func (now installed) find(entry string) (tenant.Installation, bool) {
	if i := slices.IndexFunc(now.all, func(in tenant.Installation) bool { return shownAs(in).Name == entry }); i >= 0 {
		return now.all[i], true
	}
	return tenant.Installation{}, false
}

func (v *visit) describeEntry(entry *marketplace.MarketplaceEntry) installation {
	at, status := v.asked, entry.Status
	at.Entry = entry.Name
	return installation{at, entry.Spec.DisplayName, entry.Spec.APIBindingName, status.Phase, status.Reason, status.Message, orEmpty(status.Claims), orEmpty(status.UnacceptedClaims), []string{}}
}

func (v *visit) describeInstallation(now installed, in tenant.Installation) installation {
	described := v.describeEntry(shownAs(in))
	for _, dependent := range tenant.Dependents(in, now.entries) {
		described.NeededBy = append(described.NeededBy, dependent.Name)
	}
	return described
}

// describeAsked describes the target's entry, if that is installed or shown.
func (v *visit) describeAsked(ctx context.Context) (installation, error) {
	now, err := v.readInstalled(ctx)
	if err != nil {
		return installation{}, err
	}
	if in, found := now.find(v.asked.Entry); found {
		return v.describeInstallation(now, in), nil
	}
	listing, err := v.findEntry(v.cluster, v.asked)
	if err != nil {
		return installation{}, err
	}
	entry := entryOf(listing)
	entry.Status = listing.Available().Status
	return v.describeEntry(entry), nil
}

func (s *server) getInstallation(req *http.Request, in scope) (any, error) {
	v, err := s.enter(req, in, targetOf(req.URL.Query()))
	if err != nil {
		return nil, err
	}
	return v.describeAsked(req.Context())
}

func (s *server) listInstallations(req *http.Request, in scope) (any, error) {
	query, err := parameters(req, "cluster", "workspace")
	if err != nil {
		return nil, err
	}
	if query.Get("cluster") == "" {
		return nil, badRequest("set cluster, as the list of entries gives it")
	}
	v, err := s.enter(req, in, targetOf(query))
	if err != nil {
		return nil, err
	}
	now, err := v.readInstalled(req.Context())
	list := installationList{Items: []installation{}}
	for _, in := range now.all {
		list.Items = append(list.Items, v.describeInstallation(now, in))
	}
	slices.SortFunc(list.Items, func(a, b installation) int { return cmp.Compare(a.Entry, b.Entry) })
	return list, err
}
