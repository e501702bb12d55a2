package platform

// EnrolmentRecord is the format of the annotation.
type EnrolmentRecord = enrolment

// EnrolmentRecord returns what was read from the annotation.
func (s *Scalable) EnrolmentRecord() EnrolmentRecord { return s.enrolment.enrolment }
