package helm_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestEachAlertLinksToItsSectionOfTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/alerts.md")
	require.NoError(t, err)
	var sections, linked []string
	for _, heading := range regexp.MustCompile(`(?m)^## (Berth\w+)$`).FindAllStringSubmatch(string(page), -1) {
		sections = append(sections, heading[1])
	}
	rule := render(t, "prometheusRule: {enabled: true, manualURL: 'https://wiki.example.com/berth/'}")["PrometheusRule/berth"]
	text, err := rule.MarshalJSON()
	require.NoError(t, err)
	var shipped struct {
		Spec struct {
			Groups []struct {
				Rules []struct {
					Alert       string
					Annotations map[string]string
				}
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &shipped))
	for _, alert := range shipped.Spec.Groups[0].Rules {
		linked = append(linked, alert.Alert)
		assert.Equal(t, "https://wiki.example.com/berth/alerts.md#"+strings.ToLower(alert.Alert), alert.Annotations["runbook_url"])
	}
	assert.Equal(t, sections, linked)
}
