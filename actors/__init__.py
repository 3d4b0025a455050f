"""The running system: bus, pykka actors, agents, facade, workflow and journal."""
