package lab

import "k8s.io/client-go/rest"

func (l *Lab) installChart([]string) *rest.Config { return l.Config }
