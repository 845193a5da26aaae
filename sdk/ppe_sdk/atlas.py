class Atlas: pass
