package feed

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/service"
)

// suspensionsKey is where the controller copies the operator's Suspensions to, in the record of the platform.
// Another installation's lookup service may read that record, and not the export that also has clients' passwords.
const suspensionsKey = "suspensions"

// SuspensionsRecord returns that part of the record.
func SuspensionsRecord(suspensions []catalog.Suspension) (*corev1.ConfigMap, error) {
	text, err := json.Marshal(suspensions)
	record := service.PlatformRecord()
	record.Data = map[string]string{suspensionsKey: string(text)}
	return record, err
}

// SuspensionsOf reads what SuspensionsRecord wrote.
func SuspensionsOf(record *corev1.ConfigMap) (suspensions []catalog.Suspension, _ error) {
	if text, set := record.Data[suspensionsKey]; set {
		if err := json.Unmarshal([]byte(text), &suspensions); err != nil {
			return nil, fmt.Errorf("%s in ConfigMap %s: %w", suspensionsKey, record.Name, err)
		}
	}
	return suspensions, nil
}
