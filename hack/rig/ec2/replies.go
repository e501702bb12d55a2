package ec2

import (
	"fmt"
	"time"
)

const (
	errorXML       = `<Response><Errors><Error><Code>%s</Code><Message>%s</Message></Error></Errors><RequestID>%s</RequestID></Response>`
	terminatingXML = `<instancesSet><item><instanceId>%s</instanceId><currentState><name>shutting-down</name></currentState></item></instancesSet>`
)

// fixedReplies answer the calls that change nothing which a test looks at.
var fixedReplies = map[string]string{
	"CreateTags":      `<return>true</return>`,
	"DescribeSubnets": `<subnetSet><item><availabilityZone>` + Zone + `</availabilityZone></item></subnetSet>`,
	"DescribeVpcs":    `<vpcSet><item><vpcId>vpc-1</vpcId></item></vpcSet>`,
	"DescribeInstanceTypes": `<instanceTypeSet><item>
		<instanceType>` + InstanceType + `</instanceType>
		<vCpuInfo><defaultVCpus>4</defaultVCpus></vCpuInfo>
		<memoryInfo><sizeInMiB>16384</sizeInMiB></memoryInfo>
	</item></instanceTypeSet>`,
}

// xml returns the contents of a reservation that has only this instance.
func (i Instance) xml(state string) string {
	return fmt.Sprintf(`<instancesSet><item>
		<instanceId>%s</instanceId>
		<instanceState><name>%s</name></instanceState>
		<launchTime>%s</launchTime>
		<instanceType>`+InstanceType+`</instanceType>
		<placement><availabilityZone>`+Zone+`</availabilityZone></placement>
		<vpcId>vpc-1</vpcId>
		<networkInterfaceSet><item>
			<status>in-use</status>
			<privateIpAddressesSet><item><privateIpAddress>10.0.%d.%d</privateIpAddress></item></privateIpAddressesSet>
		</item></networkInterfaceSet>
	</item></instancesSet>`, i.ID, state, i.Launched.UTC().Format(time.RFC3339), i.number/256, i.number%256)
}
