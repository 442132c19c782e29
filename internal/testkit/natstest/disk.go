package natstest

// Dir is the folder of the server's files.
func (s *Server) Dir() string { return s.dir }
