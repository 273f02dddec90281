echo id,name,seq
if [ -z "$COUPLET_CURSOR" ]; then
	printf '1,Acme,10\n2,Borg,20\n'
else
	echo "3,after $COUPLET_CURSOR,30"
fi
