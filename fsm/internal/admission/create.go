package admission

func (r *reviewer) createCluster() {}
func (r *reviewer) createRequest() {}
