package lookup

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/lookup/directory"
)

const (
	defaultLimit, maxLimit = 100, 500
	// maxPage ends a page early, as one entry's icon can have a megabyte.
	maxPage   = 8 << 20
	maxSearch = 256
)

type entryList struct {
	Items    []entry        `json:"items"`
	Total    int            `json:"total"`
	Continue string         `json:"continue,omitempty"`
	Clusters []clusterState `json:"clusters"`
}

type entry struct {
	Cluster string                    `json:"cluster"`
	Name    string                    `json:"name"`
	Stale   bool                      `json:"stale"`
	Spec    json.RawMessage           `json:"spec"`
	Claims  []marketplace.ClaimStatus `json:"claims"`
	// Dependencies and Successor name only entries that the tenant is shown.
	Dependencies []marketplace.Dependency `json:"dependencies"`
	Successor    string                   `json:"successor,omitempty"`
}

func (in scope) describe(cluster directory.Cluster, listing *catalog.Listing) entry {
	status := cluster.Catalog.Linked(listing, func(other *catalog.Listing) bool { return in.shows(cluster, other) }).Status
	return entry{cluster.Name, listing.Name, cluster.Stale(), specOf(listing), orEmpty(status.Claims), orEmpty(status.Dependencies), status.Successor}
}

type clusterState struct {
	Name  string `json:"name"`
	Stale bool   `json:"stale"`
}

// position is a place in the order of entries. A page starts after one, so paging needs no state, and works across replicas.
type position struct{ cluster, name string }

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.cluster, other.cluster), cmp.Compare(p.name, other.name))
}

func (p position) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.cluster + "/" + p.name))
}

type entryQuery struct {
	search, cluster string
	limit           int
	after           position
}

func parseQuery(req *http.Request) (q entryQuery, err error) {
	values, err := parameters(req, "search", "cluster", "limit", "continue")
	if err != nil {
		return q, err
	}
	q.search, q.cluster = values.Get("search"), values.Get("cluster")
	if len(q.search) > maxSearch {
		return q, badRequest("search: may have %d bytes", maxSearch)
	}
	q.limit, err = strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || q.limit < 1 || q.limit > maxLimit {
		return q, badRequest("limit: must be a number from 1 to %d", maxLimit)
	}
	if text := values.Get("continue"); text != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(text)
		var found bool
		q.after.cluster, q.after.name, found = strings.Cut(string(decoded), "/")
		if err != nil || !found {
			return q, badRequest("continue: must be that of the page before")
		}
	}
	return q, nil
}

// reached returns the clusters in which the tenant may see anything.
func (s *server) reached(in scope) []directory.Cluster {
	return slices.DeleteFunc(s.directory.Clusters(in.rules), func(c directory.Cluster) bool { return !in.tenant.Reaches(c.Subject) })
}

func (in scope) shows(cluster directory.Cluster, listing *catalog.Listing) bool {
	return !listing.OnlyWhereInstalled() && in.tenant.Sees(cluster.Subject, listing.Provider())
}

func (s *server) listEntries(req *http.Request, in scope) (any, error) {
	q, err := parseQuery(req)
	if err != nil {
		return nil, err
	}
	list, size, last := entryList{Items: []entry{}, Clusters: []clusterState{}}, 0, position{}
	for _, cluster := range s.reached(in) {
		if q.cluster != "" && q.cluster != cluster.Name {
			continue
		}
		list.Clusters = append(list.Clusters, clusterState{cluster.Name, cluster.Stale()})
		for _, listing := range cluster.Offered() {
			if !in.shows(cluster, listing) || (q.search != "" && !tenant.Matches(entryOf(listing), []string{q.search})) {
				continue
			}
			list.Total++
			switch at := (position{cluster.Name, listing.Name}); {
			case at.compare(q.after) <= 0:
			case len(list.Items) == q.limit || size > maxPage:
				list.Continue = cmp.Or(list.Continue, last.String())
			default:
				item := in.describe(cluster, listing)
				list.Items, size, last = append(list.Items, item), size+len(item.Spec), at
			}
		}
	}
	return list, nil
}

// orEmpty keeps a list from being encoded as null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func entryOf(listing *catalog.Listing) *marketplace.MarketplaceEntry {
	entry := &marketplace.MarketplaceEntry{Spec: listing.Spec}
	entry.Name = listing.Name
	return entry
}

func specOf(listing *catalog.Listing) json.RawMessage {
	return append([]byte("{"), bytes.Join(listing.JSON(), nil)...)
}
