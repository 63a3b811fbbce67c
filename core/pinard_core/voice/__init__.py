"""The name under which a worker of the first release starts its tools. Workers outlive an upgrade."""
