package plugins

import (
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
)

// organization is zero for a workspace that is not known to be in one.
type organization struct {
	cluster logicalcluster.Name
	path    logicalcluster.Path
}

// organizations go by confirmed paths, so that no workspace can choose its own.
type organizations struct {
	paths    *catalog.Catalog
	parent   logicalcluster.Path
	platform logicalcluster.Name
}

func newOrganizations(paths *catalog.Catalog, parent string, platform logicalcluster.Name) (organizations, error) {
	o := organizations{paths, logicalcluster.NewPath(parent), platform}
	if !o.parent.IsValid() || o.parent == logicalcluster.Wildcard {
		return o, fmt.Errorf("--organizations-workspace: %q is not a workspace's path, such as root:orgs", parent)
	}
	return o, nil
}

// of takes the platform workspace for an organization of its own.
func (o organizations) of(cluster logicalcluster.Name) organization {
	path := o.paths.PathOf(cluster)
	if cluster == o.platform {
		return organization{cluster, path}
	}
	for parent, more := path.Parent(); more; parent, more = path.Parent() {
		if parent == o.parent {
			if found, known := o.paths.Resolve(path); known {
				return organization{found, path}
			}
			break
		}
		path = parent
	}
	return organization{}
}

// owning is of, but for an AdminPlugin that has a release. That stays where it is, even if its path is no longer confirmed.
func (o organizations) owning(p *plugins.AdminPlugin) organization {
	if placed := logicalcluster.Name(p.Status.Organization); placed != "" {
		return organization{placed, o.paths.PathOf(placed)}
	}
	return o.of(logicalcluster.From(p))
}

func (o organizations) describe(p *plugins.AdminPlugin) string {
	return fmt.Sprintf("%s in %s", p.Name, o.paths.PathOf(logicalcluster.From(p)))
}

func (o organizations) taken(holder *plugins.AdminPlugin) error {
	advice := "use that one, or delete it first"
	if isDeleted(holder) {
		advice = "wait until that is uninstalled"
	}
	return problemf(plugins.ReasonSingletonTaken, "spec.definition: %s is a singleton, and this organization already has the AdminPlugin %s; %s", holder.Spec.Definition, o.describe(holder), advice)
}
