CREATE ROLE shop_backup LOGIN IN ROLE shop, shop_loader;
